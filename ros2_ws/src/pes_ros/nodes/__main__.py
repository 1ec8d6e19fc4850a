import sys

from pes_ros.nodes.running import main

main(sys.argv[1])
