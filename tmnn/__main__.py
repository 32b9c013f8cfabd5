from tmnn.cli.main import main

raise SystemExit(main())
