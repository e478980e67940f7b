from hivespace.cli import main

main()
