"""Functions for `where`. Each must give the same answer whenever it gets the same arguments."""

STAFF_DOMAINS = {"shop.example", "staging.shop.example"}


def is_staff(email: str | None) -> bool:
    return email is not None and email.rpartition("@")[2].lower() in STAFF_DOMAINS
