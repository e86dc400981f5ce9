"""Fits of cells that can be read again. The core climbs its ladder, and asks for each pass.

`cuts` describes the chunks, `files` runs passes over a sliced array, and `dask` as Dask's tasks.
"""
