add_folder(USES core config schedule remote records report)
