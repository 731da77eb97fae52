# The table of data sources names every maker.
add_folder(LIBRARIES inferometer_replay)
