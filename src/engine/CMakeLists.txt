add_folder(USES core tokenizer wire net workload)
