"""What a competent user would write instead. `tests/` checks that they agree."""
