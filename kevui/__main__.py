from kevui.cli import main

main()
