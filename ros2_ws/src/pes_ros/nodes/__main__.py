import sys

from pes_ros.nodes.base.running import main

main(sys.argv[1])
