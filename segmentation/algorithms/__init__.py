"""Parts that several methods share: K-means, span resampling, the tiling DP and the like."""
