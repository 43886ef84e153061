"""Call MODULE:FUNCTION with JSON arguments, and print its JSON result on the last line."""

import json
import sys
from pkgutil import resolve_name

function, arguments = sys.argv[1:]
print("\n" + json.dumps(resolve_name(function)(*json.loads(arguments))))
