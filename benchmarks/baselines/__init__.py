"""What a competent user would write instead. `tests/test_baselines.py` checks that they agree."""
