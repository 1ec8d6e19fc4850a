from perception_stitching.cli.main import main

main()
