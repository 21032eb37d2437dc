"""`dreamenv preflight --hook` with no options and no model, spared the command line's start-up."""

import sys

from dreamenv.agents.preflight import Preflight
from dreamenv.agents.preflight.hook import BLOCK, project_folder, serve

if __name__ == "__main__":
    if sys.argv[1:]:
        print("This form takes no options. Use: dreamenv preflight --hook", file=sys.stderr)
        sys.exit(BLOCK)
    sys.exit(serve(lambda folder: Preflight(folder, workspace=project_folder())))
