add_folder(USES core expr tokenizer schedule)
