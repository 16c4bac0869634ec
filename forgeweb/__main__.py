from forgeweb.cli import main

main()
