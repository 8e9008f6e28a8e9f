from mlptool.cli.main import main

main(prog_name="mlptool")
