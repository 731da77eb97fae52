add_folder(USES core records metrics)
