from tickets.steps.assignment import Assignment


def remember(work: Assignment) -> None:
    pass
