"""Pictures of machines, networks and runs. All but `scene`, `heads`, `graph` and `layout` need matplotlib."""
