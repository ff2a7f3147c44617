# Upgrades the states under a folder, and reports "changed" only if there was something to write.
#
#     ansible-playbook ansible.yml -e states=/srv/infra [--check]
- name: Keep states at their providers' schema versions
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Look for upgrades
      ansible.builtin.command:
        argv: [upstate, plan, --strict, --detailed-exitcode, --format, json, "{{ states }}"]
      register: plan
      check_mode: false
      failed_when: plan.rc not in [0, 2]
      # Exit code 2 also stands for a state that is behind, which apply cannot help.
      changed_when: plan.rc == 2 and 'pending' in (plan.stdout | from_json).summary.states

    - name: Apply them
      ansible.builtin.command:
        argv: [upstate, apply, --strict, --auto-approve, --lock-timeout, 5m, "{{ states }}"]
      when: plan is changed
      changed_when: true
