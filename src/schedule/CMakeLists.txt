add_folder(USES core)
