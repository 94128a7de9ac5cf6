"""Reads the files that databases and spreadsheets write. Nothing here talks to a server.

`table` turns a file into named cells, and `cells` and `times` turn a cell into a value. `orders` and `units` check
every row and keep it in a temporary database, so a file of any size, or a pipe, is checked before anything is sent.
"""
