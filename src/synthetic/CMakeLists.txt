add_folder()
