add_folder(USES core expr tokenizer schedule)
embed_file(azure_conv_trace "${PROJECT_SOURCE_DIR}/data/azure_conv_1000.csv")
