from periscore.cli import main

main()
