from IPython.core.interactiveshell import InteractiveShell


def test_a_line_is_named_by_its_cell(watch, tmp_path):
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path))
    try:
        for cell in (
            "from support.flows import *",
            "flow = remembering()",
            "await flow.run(FIRST)",
            "\n1\nawait flow.run(SECOND)",
        ):
            shell.run_cell(cell, store_history=True).raise_error()
    finally:
        InteractiveShell.clear_instance()
    assert (watch.findings[0].written.site, watch.findings[0].inherited.site) == ("Cell In[3]:1", "Cell In[4]:2")
