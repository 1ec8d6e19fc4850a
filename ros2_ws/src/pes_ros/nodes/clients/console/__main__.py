import json
import sys

from pes_ros.nodes.clients.console.link import serve

serve(json.loads(sys.argv[1]), *map(int, sys.argv[2:]))
