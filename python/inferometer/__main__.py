from inferometer import _main

_main()
