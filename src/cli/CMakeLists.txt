add_folder(USES core expr tokenizer config wire net remote workload report sim engine LIBRARIES CLI11::CLI11)
