"""Steps that several commands share. Each checks its flags and inputs when it is made, so that a
mistake is reported before any work starts or any file is touched."""
