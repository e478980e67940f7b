"""`hivespace simulate`: real teams on the real scheduler, in simulated time.

workload                              a checked task graph
files, spreadsheet, wfformat, fields  reading one
generators                            drawing one
scenario                              the settings, from flags and TOML
agent, strategies                     what a simulated worker does, and the teams it is in
timesheet, trial                      one run, and what it measured
sweep                                 many runs, with intervals
tables, plot, command                 what the user sees
"""

__all__: list[str] = []
