from beartype import BeartypeConf, beartype

# As for mypy, an int will do where a float is asked for.
check = beartype(conf=BeartypeConf(is_pep484_tower=True))
