"""The HDF5 files of robomimic and robosuite, read and written without either."""
