add_folder(USES core tokenizer schedule)
