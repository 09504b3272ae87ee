"""Rules about data that is dropped, doubled or bloated."""
