"""The frame around the panels: menus, commands, dialogs and docks."""
