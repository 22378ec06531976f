"""A user's function, for the job that calls one from `where`."""


def is_vip(customer_id: int) -> bool:
    return customer_id % 10 == 0
