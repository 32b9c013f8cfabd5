"""Reading and writing `.tm` and `.pda` files, and warning of likely mistakes in them."""
