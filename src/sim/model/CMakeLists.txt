add_folder()
foreach(name llama-3.1-8b-h100 llama-3.1-8b-a100 llama-3.1-70b-4xh100 llama-3.2-3b-l40s llama-3.2-1b-h100
        llama-3.1-70b-2xa100 llama-3.3-70b-fp8-2xh200 llama-3.3-70b-fp8-2xb200
        gpt-oss-120b-2xh100 qwen3-32b-4xh100)
  string(MAKE_C_IDENTIFIER "${name}" function)
  embed_file(${function} "${PROJECT_SOURCE_DIR}/data/profiles/${name}.yaml")
endforeach()
