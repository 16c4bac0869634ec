from tickets.steps.assignment import Assignment


def retrospect(work: Assignment) -> None:
    pass
