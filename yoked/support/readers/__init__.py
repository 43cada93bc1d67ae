"""Users' tables and arrays, read as people really save them."""
