from toolkit_eval.cli import main

main()
