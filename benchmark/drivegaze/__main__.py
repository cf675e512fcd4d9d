from drivegaze.cli import main

main()
