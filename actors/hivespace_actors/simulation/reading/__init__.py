"""Reading tasks, from whatever people and programs keep them in.

files                         decides the format, and is the way in
spreadsheet, objects          CSV and JSON, each as a `Table`
trackers, wfformat            JSON of a known shape: beads, Task Master, WfCommons
table, headings, layout, rows  a table, which column holds what, and the tasks in it
options                       what a user may say about a file
fields, durations, links      one cell
units                         a column of units
outline                       tasks that group others, and tasks that are left out
implied, arrows               groups and links that a table only implies
doubts                        signs that a table means more than was read from it
"""
