"""Problems that are generated from a number."""
