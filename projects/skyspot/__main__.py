from skyspot.cli import main

raise SystemExit(main())
