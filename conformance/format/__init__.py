"""The fixture format, as models that refuse any key they do not know."""
