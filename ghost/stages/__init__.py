"""The steps of an audit: each reads files of a result folder and writes others."""
