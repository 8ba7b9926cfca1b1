"""The result folder: its layout, its records and its typed readers."""
