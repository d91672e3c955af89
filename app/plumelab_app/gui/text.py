"""Text as Qt needs it."""


def menu_text(text: str) -> str:
    """In menus, tabs and buttons a lone ampersand would mark a shortcut."""
    return text.replace("&", "&&")
