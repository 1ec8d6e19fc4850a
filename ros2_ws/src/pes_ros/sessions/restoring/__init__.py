"""The repair of a moved camera by restoring its view, while `deploy` runs."""
