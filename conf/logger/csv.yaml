# Every run writes curves.csv; this option adds nothing to it.
{}
